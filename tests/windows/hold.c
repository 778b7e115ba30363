// A stand-in for a virus scanner: keeps a file open while a command runs, and lets go two seconds
// after the command's new file has appeared beside it.
//
//   hold.exe FILE COMMAND_LINE
//
// The exit code is the command's, or 99 if the command did not wait.
#include <windows.h>

static BOOL has_temporary_file(void) {
    WIN32_FIND_DATAA found;
    const HANDLE search = FindFirstFileA(".waterhole*", &found);
    if (search == INVALID_HANDLE_VALUE) return FALSE;
    FindClose(search);
    return found.nFileSizeLow > 0;
}

int main(int count, char **words) {
    if (count != 3) return 98;
    const HANDLE file = CreateFileA(words[1], GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
    STARTUPINFOA start = {.cb = sizeof start};
    PROCESS_INFORMATION command;
    if (file == INVALID_HANDLE_VALUE) return 98;
    if (!CreateProcessA(NULL, words[2], NULL, NULL, FALSE, 0, NULL, NULL, &start, &command)) return 98;

    while (!has_temporary_file() && WaitForSingleObject(command.hProcess, 20) == WAIT_TIMEOUT) {}
    if (WaitForSingleObject(command.hProcess, 2000) != WAIT_TIMEOUT) return 99;
    CloseHandle(file);

    DWORD code;
    WaitForSingleObject(command.hProcess, INFINITE);
    GetExitCodeProcess(command.hProcess, &code);
    return (int)code;
}
