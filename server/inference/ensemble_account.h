/* What one request to an ensemble holds between its steps. All of it is charged to the client's own
 * request, however deep the step lies: with a charge of its own, a step could wait for its parent
 * to finish. On the loop. */
#pragma once

#include "server/inference/request.h"

typedef struct ensemble_account ensemble_account;

/* It lasts as long as `payer`, which from the first wait is charged at least `reserved` more than
 * it is now. */
ensemble_account *account_open(request *payer, size_t reserved);
/* That of the client's request, for it or any step within it. NULL if that is to no ensemble. */
ensemble_account *account_of(const request *r);

/* A step of `r`, which is the payer or lies within it. Waits until `more` bytes are paid for. */
void account_await(ensemble_account *a, request *r, size_t more, request_step *next);
void account_refund(ensemble_account *a, size_t less);
/* The most that it has held. */
size_t account_peak(const ensemble_account *a);
