package native

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "calls.h"

// One function, because dlerror's message belongs to the thread. A library is never unloaded:
// the CUDA runtime inside it keeps threads and exit handlers.
static void* find_symbol(const char* path, int32_t global, const char* name, char* message, size_t size) {
  void* library = dlopen(path, RTLD_NOW | (global ? RTLD_GLOBAL : RTLD_LOCAL));
  void* symbol = library ? dlsym(library, name) : NULL;
  if (!symbol) snprintf(message, size, "%s", dlerror());
  return symbol;
}

static int loads_driver(void) { return dlopen("libcuda.so.1", RTLD_LAZY) != NULL; }

static const int32_t* call_entry(void* entry) { return ((const int32_t* (*)(void))entry)(); }
*/
import "C"

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unsafe"
)

// ABIVersion is the version of the operator table, which the CUDA library must share.
const ABIVersion = C.GD_ABI_VERSION

// A library is an optional one, loaded at run time.
type library struct {
	name    string // from which come its file, its variable and its make target
	entry   string // the function that gives its table, which starts with the version
	version int
	global  bool // its symbols serve the libraries that are loaded later
}

var cudaLibrary = library{name: "CUDA", entry: "gd_cuda_backend", version: ABIVersion}

// LibraryPath is where the CUDA library is looked for: at $GODALI_CUDA_LIBRARY, or else beside the executable.
// The variable must be absolute, so that the working folder never decides what code runs.
func LibraryPath() (string, error) { return cudaLibrary.path() }

// hasDriverLibrary reports whether CUDA could find a driver whose device files are absent, as under WSL or before its first use.
func hasDriverLibrary() bool { return C.loads_driver() != 0 }

func (l library) variable() string { return "GODALI_" + l.name + "_LIBRARY" }

func (l library) path() (string, error) {
	if path := os.Getenv(l.variable()); path != "" {
		if !filepath.IsAbs(path) {
			return "", fmt.Errorf("%s is %q, which is not an absolute path", l.variable(), path)
		}
		return path, nil
	}
	file := "libgodali_" + strings.ToLower(l.name) + ".so"
	program, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot tell where %s is (%w): set %s", file, err, l.variable())
	}
	return filepath.Join(filepath.Dir(program), file), nil
}

// symbol loads the library, unless it is loaded, and finds a function in it.
func (l library) symbol(name string) (path string, _ unsafe.Pointer, err error) {
	if path, err = l.path(); err != nil {
		return "", nil, err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("there is no %s library at %s (build it with 'make %s', or name it in %s)",
			l.name, path, strings.ToLower(l.name), l.variable())
	}
	cPath, cName := C.CString(path), C.CString(name)
	defer C.free(unsafe.Pointer(cPath))
	defer C.free(unsafe.Pointer(cName))
	var message [1024]C.char
	symbol := C.find_symbol(cPath, flag(l.global), cName, &message[0], C.size_t(len(message)))
	if symbol == nil {
		cause := C.GoString(&message[0])
		if needed, _, missing := strings.Cut(cause, ": cannot open shared object file: No such file"); missing {
			cause = "it needs " + needed + ", which is not found (add its folder to LD_LIBRARY_PATH)"
		}
		return "", nil, fmt.Errorf("cannot load %s: %s", path, cause)
	}
	return path, symbol, nil
}

func (l library) table() (path string, _ unsafe.Pointer, _ error) {
	path, entry, err := l.symbol(l.entry)
	if err != nil {
		return "", nil, err
	}
	version := C.call_entry(entry)
	if int(*version) != l.version {
		return "", nil, fmt.Errorf("%s has ABI version %d and this program %d: build both from the same source", path, *version, l.version)
	}
	return path, unsafe.Pointer(version), nil
}
