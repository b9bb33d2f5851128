#include "io/journal.h"

#include "io/fail.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char HEADER[16] = "jetfuse rows 1\n";

typedef struct {
    char path[PATH_MAX];
    FILE *stream; /* NULL if the file is absent, or is something else */
    size_t row_size;
    int64_t row_count;
} Journal;

static Journal journal_open(const char *checkpoint, int64_t columns, bool to_write) {
    Journal journal = {.row_size = (size_t)columns * sizeof(double)};
    if (snprintf(journal.path, sizeof journal.path, "%s.history", checkpoint) >= PATH_MAX)
        return journal;
    struct stat facts = {0};
    if (stat(journal.path, &facts) == 0 ? !S_ISREG(facts.st_mode) : !to_write)
        return journal;
    FILE *stream = fopen(journal.path, to_write ? "a+be" : "rbe");
    char header[sizeof HEADER];
    if (stream && to_write && facts.st_size == 0) {
        fwrite(HEADER, sizeof HEADER, 1, stream);
        journal.stream = stream;
    } else if (stream && fread(header, sizeof header, 1, stream) == 1 &&
               memcmp(header, HEADER, sizeof HEADER) == 0) {
        journal.row_count = (int64_t)(((size_t)facts.st_size - sizeof HEADER) / journal.row_size);
        journal.stream = stream;
    } else if (stream) {
        (void)fclose(stream);
    }
    return journal;
}

static off_t offset_of(const Journal *journal, int64_t row) {
    return (off_t)(sizeof HEADER + (size_t)row * journal->row_size);
}

static bool has_row(const Journal *journal, int64_t row, const void *numbers) {
    if (row >= journal->row_count || fseeko(journal->stream, offset_of(journal, row), SEEK_SET))
        return false;
    for (size_t i = 0; i < journal->row_size; i++)
        if (fgetc(journal->stream) != ((const unsigned char *)numbers)[i])
            return false;
    return true;
}

bool journal_extend(const char *checkpoint, const jf_history *history) {
    Journal journal = journal_open(checkpoint, history->column_count, true);
    FILE *stream = journal.stream;
    if (!stream)
        return false;
    int64_t columns = history->column_count;
    int64_t kept = journal.row_count < history->row_count ? journal.row_count : history->row_count;
    if (kept && !(has_row(&journal, 0, history->numbers) &&
                  has_row(&journal, kept - 1, history->numbers + (kept - 1) * columns)))
        kept = 0;
    size_t added = (size_t)(history->row_count - kept);
    bool is_whole =
        fseeko(stream, 0, SEEK_END) == 0 &&
        ftruncate(fileno(stream), offset_of(&journal, kept)) == 0 &&
        fwrite(history->numbers + kept * columns, journal.row_size, added, stream) == added &&
        fflush(stream) == 0 && fsync(fileno(stream)) == 0;
    return fclose(stream) == 0 && is_whole;
}

static jf_status prepend_rows(const Journal *journal, int64_t earlier, jf_array *recent) {
    int64_t rows = earlier + recent->shape[0], columns = recent->shape[1];
    if (!has_row(journal, earlier, recent->data) ||
        !has_row(journal, rows - 1, recent->data + (recent->shape[0] - 1) * columns))
        return JF_OK;
    jf_array all;
    TRY(jf_array_create(&all, 2, (int64_t[]){rows, columns}, false));
    bool is_read =
        fseeko(journal->stream, offset_of(journal, 0), SEEK_SET) == 0 &&
        fread(all.data, journal->row_size, (size_t)rows, journal->stream) == (size_t)rows;
    jf_array_free(is_read ? recent : &all);
    if (is_read)
        *recent = all;
    return JF_OK;
}

jf_status journal_restore(const char *checkpoint, int64_t earlier, jf_array *recent) {
    if (recent->rank != 2 || jf_array_count(recent) == 0)
        return JF_OK;
    Journal journal = journal_open(checkpoint, recent->shape[1], false);
    if (!journal.stream)
        return JF_OK;
    jf_status status = prepend_rows(&journal, earlier, recent);
    (void)fclose(journal.stream);
    return status;
}

void journal_remove(const char *checkpoint) {
    Journal journal = journal_open(checkpoint, 1, false);
    if (!journal.stream)
        return;
    (void)fclose(journal.stream);
    unlink(journal.path);
}
