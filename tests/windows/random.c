// bcryptprimitives.dll for Wine 8, which lacks it. Rust's standard library imports this one function.
// It is for tests only, and is never shipped.
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) {
    return RtlGenRandom(bytes, (ULONG)count);
}
