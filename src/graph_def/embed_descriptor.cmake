# A script that writes the file SOURCE, in which schema_descriptor() gives the bytes of DESCRIPTOR.
file(READ ${DESCRIPTOR} digits HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escapes ${digits})
file(WRITE ${SOURCE} "#include \"graph_def/text_format.h\"

std::string_view ebb::graph_def::schema_descriptor() {
  static constexpr char kBytes[] = \"${escapes}\";
  return {kBytes, sizeof(kBytes) - 1};
}
")
