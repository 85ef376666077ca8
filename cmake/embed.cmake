# Writes OUTPUT, a C++ file that defines tk::embedded_files() with the text of each of FILES.
set(entries "")
foreach(file IN LISTS FILES)
  file(READ "${file}" text)
  string(APPEND entries "      {\"${file}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"engine/source.h\"

std::span<const tk::SourceFile> tk::embedded_files() {
  static constexpr SourceFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
