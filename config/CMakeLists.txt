pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)

add_layer(config
    SOURCES device_choice.c model_settings.c option_help.c option_table.c options.c
            provider_options.c resources.c setting.c text_file.c
    USES base PkgConfig::jansson)
