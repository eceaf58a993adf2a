package native

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "calls.h"

// One function, because dlerror's message belongs to the thread. A library is never unloaded:
// the CUDA runtime inside it keeps threads and exit handlers.
static const gd_backend* load_backend(const char* path, char* message, size_t size) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* entry = library ? dlsym(library, "gd_cuda_backend") : NULL;
  if (entry) return ((const gd_backend* (*)(void))entry)();
  snprintf(message, size, "%s", dlerror());
  return NULL;
}
*/
import "C"

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"
)

const (
	libraryVariable = "GODALI_CUDA_LIBRARY"
	libraryName     = "libgodali_cuda.so"
)

// ABIVersion is the version of the operator table, which the CUDA library must share.
const ABIVersion = C.GD_ABI_VERSION

// LibraryPath is where the CUDA library is looked for: at $GODALI_CUDA_LIBRARY, or else beside the executable.
// The variable must be absolute, so that the working folder never decides what code runs.
func LibraryPath() (string, error) {
	if path := os.Getenv(libraryVariable); path != "" {
		if !filepath.IsAbs(path) {
			return "", fmt.Errorf("%s is %q, which is not an absolute path", libraryVariable, path)
		}
		return path, nil
	}
	program, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot tell where %s is (%w): set %s", libraryName, err, libraryVariable)
	}
	return filepath.Join(filepath.Dir(program), libraryName), nil
}

func loadLibrary() (path string, _ *C.gd_backend, err error) {
	if path, err = LibraryPath(); err != nil {
		return "", nil, err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("there is no CUDA library at %s (build it with 'make cuda', or name it in %s)", path, libraryVariable)
	}
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	var message [1024]C.char
	table := C.load_backend(name, &message[0], C.size_t(len(message)))
	if table == nil {
		return "", nil, fmt.Errorf("cannot load %s: %s", path, C.GoString(&message[0]))
	}
	if table.abi_version != ABIVersion {
		return "", nil, fmt.Errorf("%s has ABI version %d and this program %d: build both from the same source", path, table.abi_version, ABIVersion)
	}
	return path, table, nil
}
