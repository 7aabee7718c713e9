/* With RECORD_INTO set to a folder, each sync leaves there what it made durable: "<n>.<inode>.file"
 * is a copy of a file, and "<n>.<inode>.directory" has a line "inode type name link" for each
 * entry. With RECORD_SYSLOG set to a file, syslog's messages go there instead. */
#pragma once

void recorder_note_sync(int fd);
/* Keeps an inode that is losing its name alive, so that its number is not used again. */
void recorder_hold(int directory, const char *name);
