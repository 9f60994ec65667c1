#!/usr/bin/env bash
# Writes this folder's stores with stock's tools. Needs keytool and hadoop on PATH.
set -eu
rm -f ./*.jks ./*.p12 ./*.jceks
key=(-genkeypair -alias web -keyalg EC -validity 36500 -storepass outer-secret)
keytool "${key[@]}" -dname CN=localhost -keystore key.jks -storetype jks -keypass inner-secret
keytool "${key[@]}" -dname CN=other -ext san=ip:127.0.0.1 -keystore key.p12 -storetype pkcs12
keytool -exportcert -alias web -keystore key.jks -storepass outer-secret |
  keytool -importcert -noprompt -alias web -keystore trust.jks -storetype jks -storepass trust-secret
hadoop credential create ssl.server.keystore.password -value outer-secret -provider "jceks://file$PWD/passwords.jceks"
hadoop credential create Some.Other.Key -value 'pässword ' -provider "jceks://file$PWD/passwords.jceks"
rm -f .passwords.jceks.crc
