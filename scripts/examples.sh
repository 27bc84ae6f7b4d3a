# The requests that `./dev run` invites the user to try.

# The address that `inferd serve` listens on, given its options.
server_address() {
    local host port=8000
    # Kubernetes sets INFERD_PORT=tcp://..., which inferd ignores too.
    [[ ${INFERD_PORT-} =~ ^[0-9]+$ ]] && port=$INFERD_PORT
    host=$(option_value host --host "${INFERD_HOST:-127.0.0.1}" "$@")
    port=$(option_value port --port "$port" "$@")
    case $host in
    0.0.0.0 | ::) host=localhost ;;
    *:*) host="[$host]" ;;
    esac
    echo "$host:$port"
}

print_example_requests() {
    local models examples
    models=http://$(server_address "$@")/v2/models
    printf -v examples %q "$(realpath --relative-base=. "$root/examples")"
    cat <<END

Read a handwritten digit:
  curl --data-binary @$examples/digit.json $models/digits/infer

Cut an object out of its backdrop:
  curl --data-binary @$examples/product.jpg $models/backdrop/cutout -o cutout.png

END
}
