add_layer(api USES vision http)
include(page/Page.cmake)
