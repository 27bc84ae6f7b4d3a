add_layer(text_tasks USES inference text)
