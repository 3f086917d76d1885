# Builds the binding against an installed gpufilter. `make demo` runs the demo.

OUT ?= build
JAVA_HOME ?= $(abspath $(dir $(realpath $(shell command -v javac)))..)

all: $(OUT)/libgpufilter_jni.so $(OUT)/Demo.class

$(OUT)/libgpufilter_jni.so: gpufilter_jni.c
	mkdir -p $(OUT)
	$(CC) -O2 -Wall -Wextra -Wconversion -Werror -shared -fPIC -isystem $(JAVA_HOME)/include -isystem $(JAVA_HOME)/include/linux \
	    $< $(shell pkg-config --cflags --libs gpufilter) -o $@

$(OUT)/Demo.class: Demo.java $(wildcard gpufilter/*.java)
	javac -Xlint:all -Werror -d $(OUT) $^

demo: all
	java -Djava.library.path=$(OUT) -cp $(OUT) Demo

.PHONY: all demo
