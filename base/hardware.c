#include "base/hardware.h"

#include <stdio.h>

const char *const provider_names[PROVIDER_COUNT] = {
    [PROVIDER_CUDA] = "cuda",
    [PROVIDER_WEBGPU] = "webgpu",
    [PROVIDER_OPENVINO] = "openvino",
    [PROVIDER_CPU] = "cpu",
};

const char *const path_names[PATH_COUNT] = {"plain", "bound", "captured"};

bool provider_find(bytes name, provider_id *out) {
    for (*out = 0; *out < PROVIDER_COUNT; ++*out)
        if (bytes_are(name, provider_names[*out])) return true;
    return false;
}

void hardware_put(buffer *b, const hardware *h) {
    message_put(b, h->ordinal);
    message_put_text(b, h->description);
    message_put_text(b, h->uuid);
    message_put(b, h->is_gpu);
    message_put(b, h->exclusive);
    message_put(b, h->lanes);
}

void hardware_get(message *m, hardware *out) {
    out->ordinal = message_get_below(m, MAX_ORDINAL + 1);
    snprintf(out->description, sizeof out->description, "%s", message_get_text(m));
    snprintf(out->uuid, sizeof out->uuid, "%s", message_get_text(m));
    out->is_gpu = message_get(m);
    out->exclusive = message_get(m);
    out->lanes = message_get_below(m, 1024);
    m->bad |= out->lanes == 0;
}

void finding_put(buffer *b, const finding *f) {
    message_put(b, f->level);
    message_put_text(b, f->topic);
    message_put_text(b, f->text);
    message_put_text(b, f->looked);
    message_put_text(b, f->cure);
}

void finding_get(message *m, finding *out) {
    out->level = (finding_level)message_get_below(m, FINDING_LEVELS);
    out->topic = message_get_text(m);
    out->text = message_get_text(m);
    out->looked = message_get_text(m);
    out->cure = message_get_text(m);
}
