/*
** Makes Lua's libraries take paths and commands as UTF-8, which is how the host gives them. Windows' narrow functions
** use the system's code page instead, and only a program, not a library, can choose another.
*/
#include "lprefix.h"

#include <errno.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

/* Text that is not UTF-8 is taken to be in the code page, as stock Lua takes it. NULL if there is no memory. */
static wchar_t *mw_widen(const char *text) {
  const UINT page = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0) ? CP_UTF8 : CP_ACP;
  const int count = MultiByteToWideChar(page, 0, text, -1, NULL, 0);
  wchar_t *wide = count ? malloc((size_t)count * sizeof *wide) : NULL;
  if (wide) MultiByteToWideChar(page, 0, text, -1, wide, count);
  return wide;
}

/* The body of a function that returns 'call', in which 'a' and 'b' are its two texts. It keeps the call's error. */
#define MW_WIDE(type, failure, first, second, call)        \
  wchar_t *a = mw_widen(first), *b = mw_widen(second);     \
  type result = a && b ? call : (errno = ENOMEM, failure); \
  const int error = errno;                                 \
  const DWORD last = GetLastError();                       \
  free(a);                                                 \
  free(b);                                                 \
  errno = error;                                           \
  SetLastError(last);                                      \
  return result

static FILE *mw_fopen(const char *path, const char *mode) { MW_WIDE(FILE *, NULL, path, mode, _wfopen(a, b)); }
static FILE *mw_popen(const char *command, const char *mode) { MW_WIDE(FILE *, NULL, command, mode, _wpopen(a, b)); }
static int mw_remove(const char *path) { MW_WIDE(int, -1, path, "", _wremove(a)); }
static int mw_rename(const char *from, const char *to) { MW_WIDE(int, -1, from, to, _wrename(a, b)); }
static int mw_execute(const char *command) { MW_WIDE(int, -1, command, "", _wsystem(a)); }

static FILE *mw_freopen(const char *path, const char *mode, FILE *file) {
  MW_WIDE(FILE *, NULL, path, mode, _wfreopen(a, b, file));
}

static HMODULE mw_loadlibrary(const char *path, HANDLE file, DWORD flags) {
  MW_WIDE(HMODULE, NULL, path, "", LoadLibraryExW(a, file, flags));
}

/* For '!' in 'package.path'. Zero if it does not fit. */
static DWORD mw_modulefilename(HMODULE module, char *path, DWORD size) {
  wchar_t wide[MAX_PATH + 1];
  const DWORD count = GetModuleFileNameW(module, wide, MAX_PATH + 1);
  const int bytes =
      count && count <= MAX_PATH ? WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, (int)size, NULL, NULL) : 0;
  return bytes ? (DWORD)bytes - 1 : GetModuleFileNameA(module, path, size);
}

#undef _popen
#define fopen mw_fopen
#define freopen mw_freopen
#define _popen mw_popen
#define remove mw_remove
#define rename mw_rename
#define l_system(command) ((command) ? mw_execute(command) : system(NULL))
#define LoadLibraryExA mw_loadlibrary
#define GetModuleFileNameA mw_modulefilename
