/* What a runner sees of the environment. Drivers read variables that no list could name, so it
 * gets all but those that look like secrets. */
#pragma once

/* As execve() takes it. The caller frees the array; its strings stay the environment's. */
char **environment_without_secrets(void);
