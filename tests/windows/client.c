// A stand-in for the Windows BOINC client. It runs one episode of the task in the current folder.
//
//   client.exe COMMAND_LINE finish|suspend|quit|abort|kill|die
//
// All but `finish` wait for a new checkpoint first. `suspend` pauses the app, resumes it and tells it
// to quit. `die` leaves it running. The exit code is the app's, or 99 if it broke the protocol.
#include <windows.h>

#include <stdio.h>
#include <string.h>
#include <tlhelp32.h>

// A channel's offset in the shared memory. Its first byte says that it holds an unread message.
enum Channel { ORDERS = 0, HEARTBEAT = 4096, STATUS = 5120 };

static volatile char *memory;
static PROCESS_INFORMATION app;
static double checkpoint_cpu_s;

static void require(BOOL holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "client: expected %s\n", what);
    TerminateProcess(app.hProcess, 1);
    exit(99);
}

static void tell(enum Channel channel, const char *message) {
    strcpy((char *)memory + channel + 1, message);
    MemoryBarrier();
    memory[channel] = 1;
}

// Does a client's work for 50 ms, and says whether the app still runs.
static BOOL attend(void) {
    if (!memory[HEARTBEAT]) tell(HEARTBEAT, "<heartbeat/>");
    if (memory[STATUS]) {
        const char *field = strstr((char *)memory + STATUS + 1, "<checkpoint_cpu_time>");
        require(field && sscanf(field, "<checkpoint_cpu_time>%lf", &checkpoint_cpu_s), "a status");
        memory[STATUS] = 0;
    }
    return WaitForSingleObject(app.hProcess, 50) == WAIT_TIMEOUT;
}

typedef struct {
    double cpu_s;
    BOOL has_low_priority;
} Threads;

// Wine's GetProcessTimes answers for its caller, so the time is summed over the app's threads.
static Threads app_threads(void) {
    Threads all = {0};
    const HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 entry = {.dwSize = sizeof entry};
    for (BOOL more = Thread32First(snapshot, &entry); more; more = Thread32Next(snapshot, &entry)) {
        if (entry.th32OwnerProcessID != app.dwProcessId) continue;
        const HANDLE thread = OpenThread(THREAD_QUERY_INFORMATION, FALSE, entry.th32ThreadID);
        ULONGLONG created, ended, kernel = 0, user = 0;
        GetThreadTimes(thread, (FILETIME *)&created, (FILETIME *)&ended, (FILETIME *)&kernel,
                       (FILETIME *)&user);
        all.cpu_s += 1e-7 * (kernel + user);
        all.has_low_priority |= GetThreadPriority(thread) < THREAD_PRIORITY_NORMAL;
        CloseHandle(thread);
    }
    CloseHandle(snapshot);
    return all;
}

static double cpu_in_next_second(void) {
    const double before = app_threads().cpu_s;
    for (int poll = 0; poll < 20; poll++) require(attend(), "the app to stay alive");
    return app_threads().cpu_s - before;
}

static void start(char *command_line) {
    const HANDLE mapping =
        CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0, 8192, "Global\\shm_boinc_0");
    memory = MapViewOfFile(mapping, FILE_MAP_ALL_ACCESS, 0, 0, 0);
    require(memory != NULL, "shared memory");
    memset((char *)memory, 0, 8192);

    FILE *settings = fopen("init_data.xml", "w");
    fprintf(settings,
            "<app_init_data>\n<comm_obj_name>boinc_0</comm_obj_name>\n<client_pid>%lu</client_pid>\n"
            "<gpu_type></gpu_type>\n<gpu_device_num>-1</gpu_device_num>\n<ncpus>1</ncpus>\n"
            "<checkpoint_period>0.1</checkpoint_period>\n</app_init_data>\n",
            GetCurrentProcessId());
    fclose(settings);

    STARTUPINFOA startup = {.cb = sizeof startup};
    const DWORD flags = CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW;
    require(CreateProcessA(NULL, command_line, NULL, NULL, FALSE, flags, NULL, NULL, &startup, &app),
            "the app to start");
}

int main(int count, char **words) {
    require(count == 3, "a command line and an ending");
    const char *ending = words[2];
    start(words[1]);

    if (strcmp(ending, "finish") != 0) {
        while (checkpoint_cpu_s == 0) require(attend(), "a checkpoint before the end");
        require(app_threads().has_low_priority, "a computing thread of low priority");
    }
    if (strcmp(ending, "suspend") == 0) {
        tell(ORDERS, "<suspend/>");
        while (cpu_in_next_second() > 0.015) {}
        tell(ORDERS, "<resume/>");
        const double paused_at = app_threads().cpu_s;
        while (app_threads().cpu_s < paused_at + 0.3) require(attend(), "the app to go on");
        ending = "quit";
    }
    if (strcmp(ending, "die") == 0) return 0;
    if (strcmp(ending, "quit") == 0) tell(ORDERS, "<quit/>");
    if (strcmp(ending, "abort") == 0) tell(ORDERS, "<abort/>");
    if (strcmp(ending, "kill") == 0) TerminateProcess(app.hProcess, 1);

    while (attend()) {}
    DWORD code;
    GetExitCodeProcess(app.hProcess, &code);
    return (int)code;
}
