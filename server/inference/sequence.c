#include "server/inference/sequence.h"

#include <inttypes.h>
#include <stdlib.h>

#include "server/inference/ensemble_plan.h"
#include "server/inference/sequence_step.h"

typedef struct ticket ticket;

/* A request's place in the line of one sequence. */
typedef struct turn {
    ticket *ticket;
    stateful_step found;
    sequence_group *group; /* NULL until it has come to the line */
    sequence *sequence;    /* NULL unless it is in the line */
    list link;
    sequence_step step;
} turn;

/* A request joins all its lines at once, so two can never each be waiting for the other. */
struct ticket {
    request *request;
    sequence_marks marks;
    request_runner *run;
    request_step *next;
    sequence_group *arrived_in; /* NULL once it has been read */
    list arrival;
    list parked;
    error_kind refusal; /* for the sake of one that was before it */
    size_t count;
    turn turns[];
};

static size_t count_turns(const model *m, const step_set *steps) {
    const ensemble_plan *plan = ensemble_plan_of(m, steps);
    return plan ? plan->stateful_count : model_keeps_sequences(&m->info);
}

bool takes_sequences(const model *m, const step_set *steps) {
    return count_turns(m, steps) > 0;
}

bool sequence_check_stateless(const request *r, const char *what, error *err) {
    return !takes_sequences(r->model, r->steps) ||
           error_set(err, ERR_INVALID,
                     "model '%s' keeps state between the requests of a sequence, and takes no %s; "
                     "send tensors to its /infer",
                     r->model->info.name, what);
}

/* Ending. */

static void wake(ticket *t) {
    sequence_table_wake(&t->request->core->sequences, &t->parked);
}

static void leave_arrivals(ticket *t) {
    if (!t->arrived_in) return;
    list_remove(&t->arrival);
    ticket *first = LIST_FIRST(&t->arrived_in->arrivals, ticket, arrival);
    if (first) wake(first);
    sequence_group_leave(t->arrived_in);
    t->arrived_in = NULL;
}

static turn *turn_behind(const turn *u) {
    return list_owner(&u->sequence->line, u->link.next, offsetof(turn, link));
}

static void leave_lines(ticket *t) {
    for (turn *u = t->turns; u < t->turns + t->count; u++) {
        if (!u->sequence) continue;
        if (turn_behind(u)) wake(turn_behind(u)->ticket);
        sequence_leave(u->sequence, &u->link);
        u->sequence = NULL;
    }
}

static void refuse_those_behind(const turn *u, error_kind kind) {
    for (turn *behind = turn_behind(u); behind; behind = turn_behind(behind)) {
        behind->ticket->refusal = kind;
        wake(behind->ticket);
    }
    /* An ensemble that will be sent again must not be overtaken in its other lines either. From
     * the back, this recurses no deeper than there are lines. */
    for (list *line = &u->sequence->line; line->prev != &u->link;) {
        ticket *last = CONTAINER_OF(line->prev, turn, link)->ticket;
        for (size_t i = 0; kind == ERR_UNAVAILABLE && i < last->count; i++)
            refuse_those_behind(&last->turns[i], kind);
        leave_lines(last);
    }
}

static void settle(turn *u, error_kind ending) {
    const sequence_marks *marks = &u->ticket->marks;
    sequence *s = u->sequence;
    /* Its client will try again, and they must not overtake that. */
    if (ending == ERR_UNAVAILABLE) refuse_those_behind(u, ERR_UNAVAILABLE);
    /* Its client cannot know whether it was applied. */
    bool is_in_doubt = ending == ERR_DEADLINE || ending == ERR_CANCELLED;
    if (ending == ERR_NONE ? marks->ends : marks->starts || is_in_doubt) {
        sequence_end(s, ending == ERR_NONE ? SEQUENCE_FINISHED : SEQUENCE_FAILED);
        refuse_those_behind(u, ERR_INVALID);
    } else if (ending == ERR_NONE && u->step.after) {
        state_release(s->state);
        s->state = state_hold(u->step.after);
    }
}

/* After a failure, a runner or the pool may be using all this until the request is freed. */
static void clear_ticket(void *state) {
    ticket *t = state;
    for (turn *u = t->turns; u < t->turns + t->count; u++) {
        state_release(u->step.before);
        state_release(u->step.after);
        model_release(u->step.model);
        if (u->group) sequence_group_leave(u->group);
    }
    t->count = 0;
}

static void on_end(request *r, error_kind ending) {
    ticket *t = request_attachment(r, clear_ticket);
    leave_arrivals(t);
    for (turn *u = t->turns; u < t->turns + t->count; u++)
        if (u->sequence) settle(u, ending);
    leave_lines(t);
    if (ending == ERR_NONE) clear_ticket(t);
}

/* Beginning. */

static ticket *ticket_of(request *r) {
    ticket *t = request_attachment(r, clear_ticket);
    if (t) return t;
    const ensemble_plan *plan = ensemble_plan_of(r->model, r->steps);
    size_t count = count_turns(r->model, r->steps);
    t = request_attach(r, sizeof *t + count * sizeof *t->turns, clear_ticket);
    t->request = r;
    t->count = count;
    for (size_t i = 0; i < count; i++) {
        stateful_step own = {r->model, *r->model_version != '\0'};
        t->turns[i] = (turn){.ticket = t, .found = plan ? plan->stateful[i] : own};
    }
    list_init(&t->parked);
    t->arrived_in = sequence_group_enter(&r->core->sequences, r->model->info.name);
    list_append(&t->arrived_in->arrivals, &t->arrival);
    r->lane->keeps_order = true;
    r->on_end = on_end;
    return t;
}

sequence_marks *sequence_marks_of(request *r) {
    return takes_sequences(r->model, r->steps) ? &ticket_of(r)->marks : NULL;
}

void sequence_note_arrival(request *r) {
    if (r->job && takes_sequences(r->model, r->steps)) ticket_of(r);
}

/* It begins in Triton's words, which clients look for. */
static bool fail_in_sequence(const ticket *t, error_kind kind, error *err) {
    const sequence_id *id = &t->marks.id;
    char *name = id->size > 0 ? xasprintf("%.*s", BYTES_ARG(sequence_id_text(id)))
                              : xasprintf("%" PRIu64, id->number);
    error_format(err, kind, "inference request for sequence %s to model '%s' %s", name,
                 t->request->model->info.name,
                 kind == ERR_UNAVAILABLE
                     ? "was waiting behind a step that was refused; send both again shortly"
                     : "must specify the START flag on the first request of the sequence "
                       "('sequence_start'): it has not begun, or has ended or expired");
    free(name);
    return false;
}

static bool is_first(const ticket *t) {
    for (const turn *u = t->turns; u < t->turns + t->count; u++)
        if (u->sequence->line.next != &u->link) return false;
    return true;
}

static void run_if_first(request *r) {
    ticket *t = ticket_of(r);
    error err;
    if (t->refusal != ERR_NONE) {
        fail_in_sequence(t, t->refusal, &err);
        request_fail(r, &err);
    } else if (!is_first(t)) {
        request_wait(r, &t->parked, run_if_first);
    } else {
        for (turn *u = t->turns; u < t->turns + t->count; u++)
            u->step = (sequence_step){.marks = &t->marks,
                                      .model = model_hold(u->sequence->key.model),
                                      .store = &u->group->states,
                                      .before = state_hold(u->sequence->state)};
        t->run(r, t->next);
    }
}

static bool join_line(turn *u, error *err) {
    const ticket *t = u->ticket;
    sequence_key key = {u->found.model, u->found.names_version, t->marks.id};
    u->group = sequence_group_enter(&t->request->core->sequences, key.model->info.name);
    u->sequence =
        t->marks.starts ? sequence_start(u->group, &key, err) : sequence_find(u->group, &key);
    if (!u->sequence) return !t->marks.starts && fail_in_sequence(t, ERR_INVALID, err);
    sequence_join(u->sequence, &u->link);
    return true;
}

static void join_lines(request *r) {
    ticket *t = ticket_of(r);
    if (t->arrived_in->arrivals.next != &t->arrival) {
        request_wait(r, &t->parked, join_lines);
        return;
    }
    leave_arrivals(t);
    error err;
    for (turn *u = t->turns; u < t->turns + t->count; u++) {
        if (join_line(u, &err)) continue;
        request_fail(r, &err);
        return;
    }
    run_if_first(r);
}

static bool check_request(const request *r, const sequence_marks *marks, error *err) {
    if (marks->id.number == 0 && marks->id.size == 0)
        return error_set(err, ERR_INVALID,
                         "model '%s' keeps state between the requests of a sequence, so each must "
                         "specify a non-zero or non-empty correlation ID, the parameter "
                         "'sequence_id'",
                         r->model->info.name);
    /* Now, or a start that cannot run would end the sequence that has its id. */
    return r->steps || sequence_step_check(r->job, marks, err);
}

void sequence_await_turn(request *r, request_runner *run, request_step *next) {
    ticket *t = ticket_of(r);
    t->run = run;
    t->next = next;
    error err;
    if (check_request(r, &t->marks, &err))
        join_lines(r);
    else
        request_fail(r, &err);
}

void sequence_run(request *r, request_step *next) {
    request *client = r;
    while (client->parent)
        client = client->parent;
    turn *u = ticket_of(client)->turns;
    while (u->found.model != r->model)
        u++;
    sequence_step_run(r, &u->step, next);
}
