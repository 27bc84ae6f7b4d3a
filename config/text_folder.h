/* The files that transformers and sentence-transformers save with a text model. Each is looked for
 * beside the graph, and then in the folders above, since exporters put the graph in onnx/ and
 * Triton in a version's folder. It blocks on the disk, and is for any thread. */
#pragma once

#include <jansson.h>

#include "base/error.h"

#define TOKENIZER_FILE "tokenizer.json"
#define MODEL_CONFIG "config.json"
#define TOKENIZER_CONFIG "tokenizer_config.json"
#define MODULES_FILE "modules.json"
#define PROMPTS_FILE "config_sentence_transformers.json"
#define POOLING_CONFIG "1_Pooling/config.json"

/* Zeroed, it has none. Every number in the JSON is a real. */
typedef struct text_folder {
    char *tokenizer;              /* the path of tokenizer.json; without one, nothing is read */
    const char *other_vocabulary; /* the name of a file that is there in its stead */
    json_t *config, *tokenizer_config, *special_tokens, *modules, *encoder, *prompts, *pooling;
    const char *encoder_name; /* sentence_bert_config.json, or one of its older names */
    error problem;            /* which matters only to a model that takes text */
} text_folder;

/* `folder` is the model's, or NULL for a `graph` that is named by its own path. */
void text_folder_read(const char *graph, const char *folder, text_folder *out);
void text_folder_free(text_folder *f);
/* Calls `visit` with every path whose change would change what is read, and with the name by which
 * it was looked for. */
typedef void text_file_visitor(const char *path, const char *name, void *context);
void text_folder_visit(const char *graph, const char *folder, text_file_visitor *visit,
                       void *context);

/* The files that are read with the tokenizer, from 0 until NULL; and the one that `modules`, which
 * may be NULL, adds to them. The caller frees that. */
const char *text_folder_json_name(size_t index);
char *text_folder_pooling_file(const json_t *modules);

/* The last part of the type of an entry in modules.json, such as "Pooling". */
const char *text_folder_module_type(const json_t *module);
/* The padding token's text, or NULL. */
const char *text_folder_pad_token(const text_folder *f);

/* A member of one of the files, or else 0. */
uint32_t text_folder_count(const json_t *file, const char *key);
/* Whether config.json's architecture has this in its name. */
bool text_folder_is_for(const text_folder *f, const char *purpose);
