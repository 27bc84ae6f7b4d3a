# What `cmake --install` lays out. Nothing in it names the prefix, so the tree can be moved.
include(GNUInstallDirs)

# inferd looks for its helpers and its runtime beside its own file, so bin/ has only a link.
set(home lib/inferd)
install(TARGETS inferd inferd-runner inferd-decoder DESTINATION ${home})
file(CREATE_LINK ../${home}/inferd ${CMAKE_CURRENT_BINARY_DIR}/inferd SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/inferd DESTINATION bin)

# It looks there too for what `inferd get-runtime` runs, and for a photo to suggest.
install(PROGRAMS ../scripts/get-runtime DESTINATION ${home}/scripts)
install(FILES ../scripts/common.sh ../scripts/cuda_builds.sh ../scripts/runtimes.sh
              ../scripts/wheels.sh ../scripts/wheels.txt DESTINATION ${home}/scripts)
file(RELATIVE_PATH examples /${home} /${CMAKE_INSTALL_DATADIR}/inferd/examples)
file(CREATE_LINK ${examples} ${CMAKE_CURRENT_BINARY_DIR}/examples SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/examples DESTINATION ${home})
if(NOT PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
    foreach(folder scripts examples)
        file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/${folder} SYMBOLIC)
    endforeach()
endif()

# install_reference(FORM PATH): installs what `inferd --help=FORM` prints.
function(install_reference form path)
    set(file ${CMAKE_CURRENT_BINARY_DIR}/inferd.${form})
    add_custom_command(OUTPUT ${file} COMMAND inferd --help=${form} > ${file} DEPENDS inferd)
    add_custom_target(reference_${form} ALL DEPENDS ${file})
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(GET path FILENAME name)
    install(FILES ${file} DESTINATION ${folder} RENAME ${name})
endfunction()

if(CMAKE_CROSSCOMPILING_EMULATOR OR NOT CMAKE_CROSSCOMPILING)
    install_reference(man ${CMAKE_INSTALL_MANDIR}/man1/inferd.1)
    install_reference(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions/inferd)
    install_reference(zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_inferd)
    install_reference(fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/inferd.fish)
endif()

install(FILES ../docker/systemd/inferd.service DESTINATION lib/systemd/system)
install(FILES ../README.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
install(FILES ../config/model_config.proto ../server/grpc/health.proto ../server/grpc/inference.proto
        DESTINATION ${CMAKE_INSTALL_DATADIR}/inferd/proto)
install(DIRECTORY ../examples DESTINATION ${CMAKE_INSTALL_DATADIR}/inferd
        PATTERN *.py EXCLUDE PATTERN __pycache__ EXCLUDE)

# A distribution's ONNX Runtime is its package manager's to update, and stays where it is.
if(NOT ONNXRUNTIME_LIBRARY MATCHES "^/usr/lib")
    set(ONNXRUNTIME_LICENSES "" CACHE PATH "A file or folder of ONNX Runtime's licences, to install")
    configure_file(CarryRuntime.cmake.in CarryRuntime.cmake @ONLY)
    install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/CarryRuntime.cmake)
endif()
