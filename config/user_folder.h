/* Where a user's programs keep their files. The caller frees each result, which is NULL if the user
 * has no home. */
#pragma once

char *user_home(void);
/* `name` in inferd's folder of $XDG_DATA_HOME, or of ~/.local/share. It may not exist. */
char *user_data_path(const char *name);
