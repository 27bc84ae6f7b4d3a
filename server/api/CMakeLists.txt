add_layer(api USES vision table http)
include(page/Page.cmake)
