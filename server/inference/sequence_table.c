#include "server/inference/sequence_table.h"

#include <assert.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "config/sequence_ports.h"
#include "server/event/loop.h"

/* A model's own idle time may be hours, and its client long gone. */
#define IDLE_TIME_WHILE_DRAINING (3 * SECOND)

sequence_group *sequence_group_enter(sequence_table *t, const char *name) {
    LIST_EACH (&t->groups, sequence_group, link, g) {
        if (strcmp(g->name, name) != 0) continue;
        g->users++;
        return g;
    }
    sequence_group *g = xmalloc(sizeof *g);
    *g = (sequence_group){
        .table = t, .name = xstrdup(name), .users = 1, .states.arena = t->registry->inputs};
    share_init(&g->share, &t->bytes);
    charge_init(&g->states.bytes, &g->share);
    list_init(&g->arrivals);
    list_append(&t->groups, &g->link);
    return g;
}

void sequence_group_leave(sequence_group *g) {
    if (--g->users > 0) return;
    assert(g->states.bytes.size == 0);
    list_remove(&g->link);
    free(g->name);
    free(g);
}

static const char *version_named(const sequence_key *key) {
    return key->names_version ? key->model->info.version : "";
}

static int compare_keys(const void *one, const void *other) {
    const sequence_key *a = one, *b = other;
    if (a->id.number != b->id.number) return a->id.number < b->id.number ? -1 : 1;
    int order = bytes_compare(sequence_id_text(&a->id), sequence_id_text(&b->id));
    return order ? order : strcmp(version_named(a), version_named(b));
}

static sequence *look_up(sequence_group *g, const sequence_key *key) {
    sequence_key **found = (sequence_key **)tfind(key, &g->tree, compare_keys);
    return found ? CONTAINER_OF(*found, sequence, key) : NULL;
}

/* A client may name the highest version in one step and not in the next. */
static sequence *find_on_any_loading(sequence_group *g, const sequence_key *key) {
    sequence *s = look_up(g, key);
    if (s) return s;
    sequence_key other = *key;
    other.names_version = !key->names_version;
    s = look_up(g, &other);
    return s && strcmp(s->key.model->info.version, key->model->info.version) == 0 ? s : NULL;
}

/* A request is read for the model that it has found, before anyone knows its sequence. */
static bool can_be_reached_from(const sequence *s, const model *found) {
    const model *own = s->key.model;
    if (found == own) return true;
    return own->deployment.state != MODEL_FAILED && model_keeps_sequences(&found->info) &&
           sequence_ports_look_alike(&found->info.wire, &own->info.wire);
}

sequence *sequence_find(sequence_group *g, const sequence_key *key) {
    sequence *s = find_on_any_loading(g, key);
    return s && can_be_reached_from(s, key->model) ? s : NULL;
}

static void destroy(sequence *s) {
    loop_free_handle(s->expiry);
    state_release(s->state);
    s->key.model->deployment.sequences--;
    model_release(s->key.model);
    sequence_group_leave(s->group);
    free(s);
}

void sequence_end(sequence *s, sequence_ending why) {
    if (list_empty(&s->link)) return;
    list_remove(&s->link);
    tdelete(&s->key, &s->group->tree, compare_keys);
    s->group->count--;
    s->key.model->deployment.stats->sequences_ended[why]++;
    if (list_empty(&s->line)) destroy(s);
}

static bool is_stranded(const sequence *s) {
    if (!s->key.model->deployment.dismissed) return false;
    const model *now = registry_find(s->group->table->registry, bytes_of(s->group->name),
                                     bytes_of(version_named(&s->key)), &(error){0});
    return !now || !now->serving || !can_be_reached_from(s, now);
}

/* Or a model that was unloaded would stay in memory until its last sequence had expired. */
static void end_the_stranded(waiter *w) {
    sequence_table *t = CONTAINER_OF(w, sequence_table, review);
    LIST_EACH (&t->alive, sequence, link, s)
        if (is_stranded(s)) sequence_end(s, SEQUENCE_UNLOADED);
    if (!list_empty(&t->alive)) list_append(&t->registry->waiters, &w->link);
}

static bool check_room(const sequence_group *g, size_t count, error *err) {
    uint64_t most = g->table->registry->options->max_sequences;
    if (g->table->is_draining)
        return error_set(err, ERR_UNAVAILABLE,
                         "the server is shutting down, and starts no sequence");
    return count < most || error_set(err, ERR_UNAVAILABLE,
                                     "model '%s' has as many sequences as it may, %" PRIu64
                                     " (--max-sequences); end one, or try again shortly",
                                     g->name, most);
}

sequence *sequence_start(sequence_group *g, const sequence_key *key, error *err) {
    sequence_table *t = g->table;
    sequence *old = find_on_any_loading(g, key);
    if (!check_room(g, g->count - (old != NULL), err)) return NULL;

    sequence *s = xmalloc(sizeof *s);
    *s = (sequence){.group = g, .key = *key, .expiry = loop_new_timer(s)};
    g->users++;
    model_hold(key->model)->deployment.sequences++;
    list_init(&s->line);
    if (old) sequence_end(old, SEQUENCE_RESTARTED);
    if (!tsearch(&s->key, &g->tree, compare_keys)) abort();
    g->count++;
    key->model->deployment.stats->sequences_started++;
    list_append(&t->alive, &s->link);
    if (list_empty(&t->review.link)) list_append(&t->registry->waiters, &t->review.link);
    return s;
}

static void expire(uv_timer_t *timer) {
    sequence_end(timer->data, SEQUENCE_EXPIRED);
}

static uint64_t idle_time_of(const sequence *s) {
    return s->key.model->info.settings.triton.sequences.idle_time;
}

static void await_next_step(sequence *s) {
    uint64_t most = s->group->table->is_draining ? IDLE_TIME_WHILE_DRAINING : FOREVER;
    timer_once(s->expiry, expire, MIN(idle_time_of(s), most));
}

void sequence_join(sequence *s, list *link) {
    uv_timer_stop(s->expiry);
    list_append(&s->line, link);
}

void sequence_leave(sequence *s, list *link) {
    list_remove(link);
    if (!list_empty(&s->line)) return;
    if (list_empty(&s->link))
        destroy(s);
    else
        await_next_step(s);
}

/* Each that is woken may wake another, and all of them should meet in one batch. */
static void wake_all(uv_timer_t *timer) {
    sequence_table *t = timer->data;
    while (!list_empty(&t->woken))
        waiters_wake(&t->woken);
}

void sequence_table_wake(sequence_table *t, list *line) {
    if (list_empty(line)) return;
    list_splice(t->woken.prev, line);
    timer_ensure(t->waking, wake_all, 0);
}

void sequence_table_open(sequence_table *t, registry *reg, const options *o) {
    *t = (sequence_table){
        .registry = reg, .review.wake = end_the_stranded, .waking = loop_new_timer(t)};
    budget_open(&t->bytes,
                (budget_terms){.limit = o->sequence_bytes, .option = "--sequence-bytes"});
    list *lists[] = {&t->groups, &t->alive, &t->review.link, &t->woken};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
}

void sequence_table_drain(sequence_table *t) {
    t->is_draining = true;
    LIST_EACH (&t->alive, sequence, link, s)
        if (list_empty(&s->line) && idle_time_of(s) > IDLE_TIME_WHILE_DRAINING) await_next_step(s);
}

bool sequence_table_is_empty(const sequence_table *t) {
    return list_empty(&t->alive);
}

void sequence_table_stop(sequence_table *t) {
    LIST_EACH (&t->alive, sequence, link, s)
        sequence_end(s, SEQUENCE_UNLOADED);
    list_remove(&t->review.link);
}

void sequence_table_close(sequence_table *t) {
    assert(list_empty(&t->groups));
    budget_close(&t->bytes);
    loop_free_handle(t->waking);
}
