# Copy this folder anywhere, then:
#   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_INPHASE_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.21)
project(inphase_examples C)
option(WITH_CXX "Build the C++ examples too" ON)
if(MINGW)
  # Otherwise a program runs only where it finds the compiler's own DLLs.
  add_link_options(-static)
endif()

find_package(inphase 0.1 REQUIRED)

function(add_example source library)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library} $<$<BOOL:${UNIX}>:m>)
  if(WIN32 AND library STREQUAL inphase::inphase)
    # Windows looks for a library beside the program.
    add_custom_command(TARGET ${name} POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:inphase::inphase> $<TARGET_FILE_DIR:${name}>)
  endif()
endfunction()

add_example(pilot.c inphase::inphase)
add_example(armoury.c inphase::inphase)
add_example(predicted.c inphase::static)

if(WITH_CXX)
  enable_language(CXX)
  set(CMAKE_CXX_STANDARD 17)
  add_example(copilot.cpp inphase::inphase)
  add_example(soldier.cpp inphase::inphase)
endif()
