#!/usr/bin/env bash
# Unpacks the Debian package in FOLDER, and builds and runs a program against it with pkg-config.
#
#     use_deb.sh FOLDER "COMPILER [FLAG...]"
set -euo pipefail
folder=$1
read -ra compiler <<<"$2"

dpkg-deb --extract "$folder"/libebb-dev_*.deb "$folder/root"
PKG_CONFIG_PATH=$(dirname "$(find "$folder/root" -name ebb.pc)")
export PKG_CONFIG_PATH
read -ra flags <<<"$(pkg-config --cflags --libs ebb)"
"${compiler[@]}" -std=c++20 "$(dirname "$0")/consumer/main.cc" -o "$folder/consumer" "${flags[@]}"
LD_LIBRARY_PATH=$(pkg-config --variable=libdir ebb) "$folder/consumer"
