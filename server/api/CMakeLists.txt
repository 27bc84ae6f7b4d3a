add_layer(api USES protocol text_tasks table http)
include(page/Page.cmake)
