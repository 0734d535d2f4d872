// The two functions of libkeygrove that this client needs.

package main

// #cgo pkg-config: keygrove
// #include <keygrove.h>
// #include <stdlib.h>
import "C"

import (
	"errors"
	"runtime"
	"unsafe"
)

// call gives `function` the texts as C strings. An error's message belongs to the thread, which
// the goroutine must therefore not leave before it has read that.
func call(function func(texts []*C.char) C.keygrove_status, texts ...string) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	copies := make([]*C.char, len(texts))
	for i, text := range texts {
		copies[i] = C.CString(text)
		defer C.free(unsafe.Pointer(copies[i]))
	}
	if function(copies) != C.KEYGROVE_OK {
		return errors.New(C.GoString(C.keygrove_last_error()))
	}
	return nil
}

// makeRecipient writes `name` with .key and with .pub added.
func makeRecipient(name string) error {
	return call(func(texts []*C.char) C.keygrove_status {
		return C.keygrove_recipient_generate(texts[0], nil)
	}, name)
}

// unseal writes the key to `out` if `issuer` has signed it, removes the sealed file, and returns
// the public key.
func unseal(sealed, recipient, issuer, out string) ([]byte, error) {
	origin := C.keygrove_origin{size: C.sizeof_keygrove_origin}
	err := call(func(texts []*C.char) C.keygrove_status {
		trust := &C.keygrove_trust_options{size: C.sizeof_keygrove_trust_options, issuers: &texts[2], issuer_count: 1}
		options := C.keygrove_unseal_options{size: C.sizeof_keygrove_unseal_options, trust: trust, leftover: texts[4]}
		var pinner runtime.Pinner
		defer pinner.Unpin()
		pinner.Pin(trust)
		pinner.Pin(trust.issuers)
		return C.keygrove_unseal(texts[0], texts[1], texts[3], &options, &origin)
	}, sealed, recipient, issuer, out, "remove")
	return C.GoBytes(unsafe.Pointer(&origin.public_key), C.int(origin.public_key_size)), err
}
