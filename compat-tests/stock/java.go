package stock

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func findJavaHome() (string, error) {
	if home := os.Getenv("JAVA_HOME"); home != "" {
		return home, nil
	}
	javac, err := exec.LookPath("javac")
	if err != nil {
		return "", fmt.Errorf("stock Hadoop needs JDK 17; install it or set JAVA_HOME: %w", err)
	}
	javac, err = filepath.EvalSymlinks(javac)
	return filepath.Dir(filepath.Dir(javac)), err
}

// Compile builds every Java file below sourceDir against Hadoop and returns the path of a cached jar.
func (h *Hadoop) Compile(ctx context.Context, sourceDir string, classpath ...string) (string, error) {
	return h.compile(ctx, "17", sourceDir, classpath)
}

// CompileForJava8 is Compile for a program that older releases run too.
func (h *Hadoop) CompileForJava8(ctx context.Context, sourceDir string) (string, error) {
	return h.compile(ctx, "8", sourceDir, nil)
}

func (h *Hadoop) compile(ctx context.Context, java, sourceDir string, classpath []string) (string, error) {
	classpath = append([]string{h.Lib() + "/*"}, classpath...)
	var files, texts []string
	err := filepath.WalkDir(sourceDir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".java" {
			return err
		}
		text, err := os.ReadFile(path)
		files, texts = append(files, path), append(texts, string(text))
		return err
	})
	if err != nil {
		return "", err
	}
	name := filepath.Base(sourceDir)
	dir, err := Cached("jar-"+name, [][]string{texts, classpath}, func(dir string) error {
		classes := filepath.Join(dir, "classes")
		args := []string{"-J-XX:TieredStopAtLevel=1", "-proc:none", "--release", java, "-encoding", "UTF-8", "-d", classes, "-cp", strings.Join(classpath, ":")}
		if err := run(ctx, filepath.Join(h.JavaHome, "bin/javac"), append(args, files...)...); err != nil {
			return err
		}
		return run(ctx, filepath.Join(h.JavaHome, "bin/jar"), "cf", filepath.Join(dir, name+".jar"), "-C", classes, ".")
	})
	return filepath.Join(dir, name+".jar"), err
}
