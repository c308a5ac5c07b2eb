              - secret:
                  name: "{}.signing"
