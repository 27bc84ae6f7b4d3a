add_layer(api USES vision text_tasks table http)
include(page/Page.cmake)
