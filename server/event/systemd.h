/* Tells systemd, if it started us as Type=notify, such things as "READY=1". */
#pragma once

void systemd_notify(const char *state);
