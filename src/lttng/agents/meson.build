# These sources become part of the daemon, so src/daemon/selection/meson.build lists them.
