#include "graph/coupling/operators.h"

#include "base/text.h"
#include "graph/coupling/rules.h"

/* Someone's own operator may have any name, and do anything. */
static bool is_built_in(const char *domain) {
    static const char *const others[] = {"ai.onnx.ml", "com.microsoft", "com.microsoft.nchwc",
                                         "com.ms.internal.nhwc"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(domain, others[i]) == 0) return true;
    return domain_is_standard(domain);
}

static const rule *find_rule(const char *op_type) {
    static const rule *const lists[] = {source_rules,   shape_rules,   elementwise_rules,
                                        indexing_rules, product_rules, reduction_rules,
                                        layer_rules,    sequence_rules};
    bytes wanted = bytes_of(op_type), name;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const rule *r = lists[i]; r->operators; r++)
            for (const char *rest = r->operators; take_word(&rest, " ", &name);)
                if (bytes_equal(name, wanted)) return r;
    return NULL;
}

void operator_apply(step *s) {
    /* Of its second input, it takes only the type. */
    if (step_is(s, "CastLike") && s->node->n_input > 1) s->inputs[1] = NULL;

    bool has_ranks = true;
    for (size_t i = 0; i < s->node->n_input; i++) {
        const value *v = step_input(s, i);
        has_ranks &= v->rank != UNKNOWN;
        if (v->spread != MIXED) continue;
        for (size_t k = 0; k < s->node->n_output; k++)
            s->outputs[k] = *v;
        return;
    }
    const rule *r = has_ranks && is_built_in(s->node->domain) ? find_rule(s->node->op_type) : NULL;
    if (r) r->apply(s);
    step_settle(s);
}
