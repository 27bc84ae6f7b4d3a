/* Gives up what a runner does not need. Drivers need files, ioctls, local sockets and helper
 * programs, so those stay. */
#pragma once

/* Closes what the front inherited, and keeps the runner's own descriptors from any helper. Call it
 * before anything is opened. */
void confine_descriptors(void);
/* Gives up new privileges and, where the kernel has seccomp, the network. Call it once the device
 * is open: on a fresh host, NVIDIA's driver makes its device files with a set-user-ID helper. */
void confine_privileges(void);
