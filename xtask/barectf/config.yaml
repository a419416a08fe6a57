%YAML 1.2
--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml, stdmisc.yaml]
    native-byte-order: little-endian
    clock-types:
      default: {$c-type: uint64_t}
    data-stream-types:
      default:
        $is-default: true
        $default-clock-type-name: default
        event-record-types:
          fixed:
            payload-field-type:
              class: struct
              members: [a: uint32, b: uint64, c: uint16]
          text:
            payload-field-type:
              class: struct
              members: [a: uint32, text: string]
