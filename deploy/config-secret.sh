#!/usr/bin/env bash
# Prints the Kubernetes secret with the files of a configuration folder that a server reads.
# It takes only those that it knows, so no key of the authority can get in.
set -euo pipefail

refuse() {
  echo "config-secret.sh: $*" >&2
  exit 2
}

(($# == 1)) || refuse "usage: config-secret.sh CONFIG_DIR"
for name in policy.toml server.crt server.key ca.crt issuer.key issuer.pub; do
  [[ -f $1/$name ]] || refuse "$1 has no $name"
done

# Nothing is printed before all is read, since a part could be taken for the whole secret.
data=
for file in "$1"/*; do
  name=${file##*/}
  [[ -f $file ]] || continue
  case $name in
    policy.toml | crl.pem | revoked.txt | *.crt | *.pub | *.roster | server.key | server.next.key | issuer*.key)
      [[ $name =~ ^[-._a-zA-Z0-9]+$ ]] || refuse "a secret cannot hold a file named \"$name\""
      content=$(base64 <"$file" | tr -d '\n')
      data+="  \"$name\": \"$content\""$'\n'
      ;;
    *) echo "config-secret.sh: left out $name" >&2 ;;
  esac
done
printf 'apiVersion: v1\nkind: Secret\nmetadata:\n  name: keygrove-config\ndata:\n%s' "$data"
