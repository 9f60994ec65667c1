package scheduler

import "iter"

// A list holds items in order of arrival. Unlike container/list it allocates
// nothing, and an item can leave without knowing which list it is in.
type list[T any] struct {
	front, back *link[T]
	len         int
}

// A link is an item's place in at most one list.
type link[T any] struct {
	prev, next *link[T]
	list       *list[T]
	item       T
}

// push moves the link to the back, from whichever list it is in.
func (l *list[T]) push(k *link[T]) {
	k.leave()
	k.list, k.prev = l, l.back
	if l.back == nil {
		l.front = k
	} else {
		l.back.next = k
	}
	l.back = k
	l.len++
}

// leave takes the link out of its list, if it is in one.
func (k *link[T]) leave() {
	l := k.list
	if l == nil {
		return
	}
	if k.prev == nil {
		l.front = k.next
	} else {
		k.prev.next = k.next
	}
	if k.next == nil {
		l.back = k.prev
	} else {
		k.next.prev = k.prev
	}
	l.len--
	k.list, k.prev, k.next = nil, nil, nil
}

// all yields the items in order. The one in hand may leave the list.
func (l *list[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		for k := l.front; k != nil; {
			next := k.next
			if !yield(k.item) {
				return
			}
			k = next
		}
	}
}
