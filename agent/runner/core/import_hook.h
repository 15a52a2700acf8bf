#pragma once

#include <string_view>

namespace paddock::runner {

// Redirects one loaded library's calls of the function `import_name` to `replacement`, by writing
// its global offset table. `library_address` is any address in that library, which must have been
// opened with RTLD_NOW. Returns false if the library does not call that function through its PLT.
bool ReplaceImport(const void* library_address, std::string_view import_name, void* replacement);

}  // namespace paddock::runner
