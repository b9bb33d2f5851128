/* The commands. Each returns the exit status. */
#ifndef JF_CLI_COMMANDS_H
#define JF_CLI_COMMANDS_H

#include "cli/options.h"

int command_run(const Options *options);
int command_train(const Options *options);
int command_dump(const Options *options);
int command_export(const Options *options);
int command_info(const Options *options);
int command_cache(const Options *options);

#endif
