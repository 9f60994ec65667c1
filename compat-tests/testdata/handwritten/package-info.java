/** A YARN application as its documentation teaches users to write one. */
package handwritten;
