/* Takes the place of libcurl, and opens no socket. Request N is answered by the file "answerN" of
 * folder.h: header lines, an empty line and the body. The header "Broken" has the connection break
 * after the body. No time passes between tries. */
#pragma once

/* Counts from 0 again. `watch` sees each request, whose token may be NULL. */
void network_start(void (*watch)(const char *url, const char *token));
