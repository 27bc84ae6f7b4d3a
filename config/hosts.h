/* Hosts as a URL or a Host header names them, "NAME[:PORT]", and lists of those with commas
 * between. Case, a dot after the name and the spelling of an IPv6 address make no difference. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Fails unless it has at least one host, and nothing else. */
bool hosts_check(const char *list, error *err);
/* An entry with no port stands for any. A host with none is taken to be on 80 or 443. */
bool hosts_include(const char *list, bytes host);

/* Whether it is an IP address or localhost, which no one's DNS can point elsewhere. */
bool host_is_fixed(bytes host);
