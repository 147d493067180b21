# A stdio MCP server with the bad habits of real ones. It appends what it does to $LOG.
#
# $TOOLS replaces the list of tools. While the file $GATE is missing, the server does not start.
# $CURSOR leads to the second page of the list, and $LAST_CURSOR is sent with that page.

log() { echo "$1" >>"$LOG"; }
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
text() { reply "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }
# The string that follows the key $1 in the request.
field() {
  value=${line#*\"$1\":\"}
  printf %s "${value%%\"*}"
}
tool() { printf '{"name":"%s","inputSchema":{"type":"object"}%s}' "$1" "${2:+,$2}"; }

reads='"annotations":{"readOnlyHint":true}'
first_page="$(tool ping "$reads"),$(tool write),$(tool crash),$(tool grow),$(tool variable),$(tool orphan)"
second_page="$(tool say),$(tool typed '"outputSchema":{"type":"object"}'),$(tool hang),$(tool flood)"

call() {
  case $(field name) in
    ping | grown) text pong ;;
    write) (log + && sleep 0.1 && log - && text done) & ;;
    crash) log crash && echo "out of cheese" >&2 && exit 3 ;;
    variable) text "$(printenv "$(field of)" || echo unset)" ;;
    hang) log hanging ;;
    orphan) sleep 600 & text "$$ $!" ;;
    grow)
      second_page="$second_page,$(tool grown)"
      echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
      text grown
      ;;
    # Prints the file $LOG.reply, with the request's id for ID.
    say | typed) sed "s/ID/$id/" "$LOG.reply" ;;
    flood)
      printf '{"result":{"content":[{"type":"text","text":"'
      head -c "$(field bytes)" /dev/zero | tr '\0' x
      printf '"}]},"jsonrpc":"2.0","id":%s}\n' "$id"
      ;;
    *) text "$NAME $(field name)" ;;
  esac
}

log start
while [ -n "$GATE" ] && [ ! -e "$GATE" ]; do sleep 0.02; done
echo "warming up"
while read -r line; do
  id=${line#*\"id\":}
  id=${id%%,*}
  case $(field method) in
    initialize)
      reply '{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"},"instructions":"Knock first."}'
      ;;
    tools/list)
      if [ -n "$TOOLS" ]; then
        reply "{\"tools\":$TOOLS}"
      elif [ "$(field cursor)" = "${CURSOR-more}" ]; then
        reply "{\"tools\":[$second_page]${LAST_CURSOR+,\"nextCursor\":\"$LAST_CURSOR\"}}"
      else
        reply "{\"tools\":[$first_page],\"nextCursor\":\"${CURSOR-more}\"}"
      fi
      ;;
    tools/call) call ;;
    notifications/cancelled) log cancelled ;;
  esac
done
log closed
