// Makes one key on a server, through the code that protoc generates from the API.
//
// Usage: go_client SERVER IDENTITY_DIR RECIPIENT.pub PARAMS OUT.sealed
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	keygrovev1 "keygrove/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func credentialsOf(identity string) credentials.TransportCredentials {
	own := must(tls.LoadX509KeyPair(filepath.Join(identity, "client.crt"), filepath.Join(identity, "client.key")))
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM(must(os.ReadFile(filepath.Join(identity, "ca.crt"))))
	return credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{own}, RootCAs: authorities})
}

func main() {
	server, identity, recipient, params, out := os.Args[1], os.Args[2], os.Args[3], os.Args[4], os.Args[5]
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
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return
		}
		for _, key := range must(response, err).GetKeys() {
			envelope := key.GetEnvelopes()[0]
			if envelope.GetProtection() != keygrovev1.Envelope_PROTECTION_CMS {
				log.Fatal("the server sent an unknown kind of envelope")
			}
			if err := os.WriteFile(out, append(envelope.GetContent(), envelope.GetTrailer()...), 0o600); err != nil {
				log.Fatal(err)
			}
			fmt.Printf("%x\n", key.GetPublicKey())
		}
	}
}
