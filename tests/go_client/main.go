// Makes one key on a server, through the code that protoc generates from the API. It then has
// libkeygrove check that the server's issuer has signed the key, and open it.
//
// Usage: go_client SERVER IDENTITY_DIR PARAMS OUT.key
package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	keygrovev1 "keygrove/v1"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func credentialsOf(identity string) credentials.TransportCredentials {
	own := must(tls.LoadX509KeyPair(filepath.Join(identity, "client.crt"), filepath.Join(identity, "client.key")))
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM(must(os.ReadFile(filepath.Join(identity, "ca.crt"))))
	return credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{own}, RootCAs: authorities})
}

// generate returns the key, sealed to the public key in the file `recipient`.
func generate(server, identity, params, recipient string) *keygrovev1.Key {
	connection := must(grpc.NewClient(server, grpc.WithTransportCredentials(credentialsOf(identity))))
	defer connection.Close()
	call, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	spec := &keygrovev1.KeySpec{
		Params:     params,
		Recipients: []*keygrovev1.Recipient{{PublicKey: must(os.ReadFile(recipient))}},
	}
	stream := must(keygrovev1.NewKeyServiceClient(connection).Generate(call, &keygrovev1.GenerateRequest{Spec: spec}))
	for {
		if keys := must(stream.Recv()).GetKeys(); len(keys) > 0 {
			return keys[0]
		}
	}
}

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: go_client SERVER IDENTITY_DIR PARAMS OUT.key")
	}
	server, identity, params, out := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	recipient, sealed := out+".recipient", out+".sealed"
	check(makeRecipient(recipient))

	key := generate(server, identity, params, recipient+".pub")
	envelopes := key.GetEnvelopes()
	if len(envelopes) != 1 || envelopes[0].GetProtection() != keygrovev1.Envelope_PROTECTION_CMS {
		log.Fatal("the server sent an unknown kind of envelope")
	}
	check(os.WriteFile(sealed, append(envelopes[0].GetContent(), envelopes[0].GetTrailer()...), 0o600))

	// Only the trailer's public key is signed.
	publicKey := must(unseal(sealed, recipient+".key", filepath.Join(identity, "issuer.pub"), out))
	if !bytes.Equal(publicKey, key.GetPublicKey()) {
		log.Fatal("the server named another public key than the one that it sealed")
	}
	check(os.Remove(recipient + ".key"))
	check(os.Remove(recipient + ".pub"))
	fmt.Printf("%x\n", publicKey)
}
