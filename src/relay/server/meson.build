# furrow-relay
