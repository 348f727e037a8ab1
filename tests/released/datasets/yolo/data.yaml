train: images
names:
  0: 夹子
  1: hex_bolt
kpt_shape:
- 2
- 3
flip_idx:
- 0
- 1
kpt_names:
  0:
  - centre
  - corner
  1:
  - head
  - tip
boltseye_classes:
  夹子: '180'
  hex_bolt: hex_bolt
model_labelled: 1
