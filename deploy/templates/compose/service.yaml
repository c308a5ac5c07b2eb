  "{name}":
    <<: *{base}
    volumes: ["./{home}:/var/lib/sotto"]
    ports: ["127.0.0.1:{port}:{api}"]

