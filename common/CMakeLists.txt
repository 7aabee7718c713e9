file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(common STATIC ${sources})
embed_text(common compatibility_json ${CMAKE_SOURCE_DIR}/data/compatibility.json)
target_link_libraries(common
    PUBLIC PkgConfig::jansson PkgConfig::gpgme Threads::Threads
    PRIVATE PkgConfig::libarchive PkgConfig::libzstd PkgConfig::liblzma PkgConfig::libisal BZip2::BZip2
            PkgConfig::libcrypto ${CMAKE_DL_LIBS})
target_include_directories(common PRIVATE ${libcurl_INCLUDE_DIRS})
# glibc has iconv built in. Among the release's libraries, GNU libiconv's header comes first.
find_library(ICONV_LIBRARY iconv NO_SYSTEM_ENVIRONMENT_PATH)
if(ICONV_LIBRARY)
    target_link_libraries(common PRIVATE ${ICONV_LIBRARY})
endif()
