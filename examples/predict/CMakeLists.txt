cmake_minimum_required(VERSION 3.25)
project(predict LANGUAGES CXX)

find_package(archcast 0.1 REQUIRED)
add_executable(predict predict.cpp)
target_link_libraries(predict PRIVATE archcast::archcast)
