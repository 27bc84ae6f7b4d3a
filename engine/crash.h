/* Tells the front which worker crashed the runner, so that the others' requests are not suspected.
 * The process then dies as it would have. */
#pragma once

void crash_install_handlers(void);

/* From now on, a crash of the calling thread sends MSG_CRASHED on `socket`. */
void crash_blame(int socket);
