pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)

add_layer(config
    SOURCES cpu_budget.c model_settings.c option_help.c option_table.c options.c setting.c
            text_file.c
    USES base PkgConfig::jansson)
