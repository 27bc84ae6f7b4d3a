pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)

add_layer(config
    SOURCES device_choice.c fields.c hints_hub.c hints_metadata.c hosts.c image_settings.c
            model_folder.c model_info.c model_settings.c option_help.c option_table.c options.c
            padding.c pbtxt.c photo_options.c provider_options.c recipe.c recipe_outputs.c
            resources.c setting.c shapes.c text_file.c triton_flags.c triton_ports.c triton_read.c
    USES base PkgConfig::jansson)
